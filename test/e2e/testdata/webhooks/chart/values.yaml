# Also install an object that the chart's own webhooks judge.
issuer: false

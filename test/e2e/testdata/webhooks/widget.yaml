apiVersion: operator.test/v1
kind: Widget
metadata: {name: good}

{apiVersion: v2, name: paint, version: 0.1.0}

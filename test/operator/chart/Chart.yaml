apiVersion: v2
name: widgets
description: The operator that the e2e tests run in pods
version: 0.1.0

apiVersion: v2
name: gatekeepers
description: Fail-closed webhooks behind pods, in the shapes that common charts install
version: 1.0.0

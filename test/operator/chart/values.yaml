image: example.test/widgets:1
replicas: 2

apiVersion: v2
name: greeter
description: A custom resource, its definition, and the permissions that its controller needs
version: 1.0.0

apiVersion: v2
name: starter
version: 0.1.0
appVersion: "1.28"

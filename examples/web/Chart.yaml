apiVersion: v2
name: web
description: One page served by nginx, with values for development and production
version: 1.0.0

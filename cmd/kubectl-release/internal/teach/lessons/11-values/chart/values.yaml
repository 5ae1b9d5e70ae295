color: blue
size: small
log:
  level: info

color: green
size: large
level: debug

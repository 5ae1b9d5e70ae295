color: blue
checksum: false

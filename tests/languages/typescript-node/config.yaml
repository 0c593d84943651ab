color: green

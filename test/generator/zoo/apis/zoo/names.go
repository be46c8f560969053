package zoo

const Group = "zoo.example.com"

module toolbay

go 1.25

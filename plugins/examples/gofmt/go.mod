module gofmt-plugin

go 1.25

require toolbay v0.0.0

replace toolbay => ./.toolbay/sdk

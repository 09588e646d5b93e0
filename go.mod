module github.com/filter-mcp-tools/filter-mcp-tools

go 1.26

require github.com/google/go-cmp v0.7.0

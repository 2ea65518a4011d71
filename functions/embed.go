// Package functions holds the jobs that ship with Sluice, for the demo.
package functions

import "embed"

// Shipped is this folder.
//
//go:embed */*
var Shipped embed.FS

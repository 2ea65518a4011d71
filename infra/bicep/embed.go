// Package bicep holds the template, for apps that have no copy of their own.
package bicep

import "embed"

// Template is main.bicep with its modules.
//
//go:embed *.bicep modules/*.bicep
var Template embed.FS

// Package sluice holds the files at the top of every app.
package sluice

import _ "embed"

// HostJSON is the Functions host's configuration, for apps that have none of their own.
//
//go:embed host.json
var HostJSON []byte

// SampleSettings is a local.settings.json to start from.
//
//go:embed local.settings.sample.json
var SampleSettings []byte

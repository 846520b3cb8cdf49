//go:build !amd64 && !arm64

package kernel

func assemblyTiers() []Tier { return nil }

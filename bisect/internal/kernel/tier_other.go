//go:build !amd64

package kernel

func assemblyTiers() []Tier { return nil }

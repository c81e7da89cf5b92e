// Package e2e holds no code. Its tests run whole sweeps through the real binary, as users do.
package e2e

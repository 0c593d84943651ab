package tls

// The original would bring the whole handshake, with X.509 and the curves, into any plugin that imports net/http.
// Refusing is what a connection does by default, and a plugin's requests do not use this package.
//
//toolbay:replace func (c *Conn) handleRenegotiation(
func (c *Conn) handleRenegotiation() error {
	return c.sendAlert(alertNoRenegotiation)
}

// For nginx's njs module. It names a request's user, so that a refreshed token stays on its replica.
// Toolbay checks the token. A forged one gains only a choice of replica.

// The same claim as `http.oauth.subject-claim`.
const SUBJECT_CLAIM = "sub";

function user(request) {
  const credential = request.headersIn.Authorization || request.remoteAddress;
  try {
    const claims = JSON.parse(Buffer.from(credential.split(".")[1], "base64url").toString());
    return String(claims[SUBJECT_CLAIM] || credential);
    // njs needs a name for the error.
    // eslint-disable-next-line @typescript-eslint/no-unused-vars
  } catch (notAToken) {
    return credential;
  }
}

export default { user };

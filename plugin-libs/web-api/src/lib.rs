//! What the plugins that call an API share: credentials, bodies and answers.

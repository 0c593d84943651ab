/** Without a folder at its own path, the server is not told the user's home, and sees this one. */
export const MADE_UP_HOME = "/home/user";

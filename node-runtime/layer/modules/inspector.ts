// Packages ask for the address to learn whether a debugger is attached.

export default { url: () => undefined };

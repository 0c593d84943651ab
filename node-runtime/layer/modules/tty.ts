// A plugin has no terminal.

export default { isatty: () => false };

/** The layer serves either an npm server or a TypeScript project, whose `project.ts` sets this before all else. */
export const mode = { isProject: false };

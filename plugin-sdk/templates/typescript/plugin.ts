import { tool } from "toolbay";
import { z } from "zod";

export const greet = tool(
  {
    name: "greet",
    description: "Greet someone.",
    input: z.object({ name: z.string(), excited: z.boolean().optional() }),
    readOnly: true,
  },
  ({ name, excited }) => `Hello, ${name}${excited ? "!" : "."}`,
);

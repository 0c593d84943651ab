import { tool } from "toolbay";
import { z } from "zod";

export const echo = tool(
  { name: "echo", description: "Repeat a message back.", input: z.object({ message: z.string() }) },
  ({ message }) => message,
);

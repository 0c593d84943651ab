interface Constants {
  maxHeaderSize: number;
  METHODS: string[];
  STATUS_CODES: Record<number, string | undefined>;
}

export const { maxHeaderSize, METHODS, STATUS_CODES }: Constants = require("unenv/node/internal/http/constants");

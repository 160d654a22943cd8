/** @import * as Api from "./index.js" */

/** @implements {Api.PcgcError} */
export class PcgcError extends Error {
  /** @param {Api.ErrorCode} code @param {string} message @param {ErrorOptions} [options] */
  constructor(code, message, options) {
    super(message, options);
    this.name = "PcgcError";
    this.code = code;
  }
}

"use strict";

/**
 * The services take a line for a shell, and not a list of arguments.
 * @param {string[]} words
 */
exports.shellLine = (words) => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");

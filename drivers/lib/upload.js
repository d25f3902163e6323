"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { shellLine } = require("./shell");

/**
 * The job owns what it may write, and the rest is root's.
 * @param {import("./types").Cell} cell
 * @param {import("./types").Request} request
 * @param {import("./types").Upload[]} uploads
 */
exports.upload = async (cell, { workspace }, uploads) => {
  /** @type {{path: string, data: Blob}[]} */
  const files = [];
  /** @type {string[][]} */
  const commands = [["mkdir", "-p", workspace]];

  /** @type {(from: string, to: string, alone?: boolean) => void} */
  const add = (from, to, alone = false) => {
    const info = fs.lstatSync(from);
    if (info.isDirectory()) {
      commands.push(["mkdir", "-p", to], ["chmod", "755", to]);
      for (const name of fs.readdirSync(from)) add(path.join(from, name), path.join(to, name));
    } else if (info.isSymbolicLink()) {
      commands.push(["ln", "-sfn", fs.readlinkSync(from), to]);
    } else if (info.isFile()) {
      // A running job must see a single file whole or not at all.
      const draft = alone ? `${to}.part` : to;
      files.push({ path: draft, data: new Blob([fs.readFileSync(from)]) });
      commands.push(["chmod", info.mode & 0o111 ? "755" : "644", draft]);
      if (draft !== to) commands.push(["mv", "-f", draft, to]);
    }
  };

  for (const { source, destination, writable } of uploads) {
    commands.push(["mkdir", "-p", path.dirname(destination)]);
    add(source, destination, true);
    commands.push(["chown", "-hR", writable ? cell.owner : "0:0", destination]);
  }
  if (files.length > 0) await cell.write(files);
  // The kernel takes no argument of more than 128 KiB.
  while (commands.length > 0) await cell.runAsRoot(commands.splice(0, 100).map(shellLine).join(" && "));
};

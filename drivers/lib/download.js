// The export filter, which the services leave to their callers.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const picomatch = require("picomatch");

const MOST_BYTES = 256 << 20;

/**
 * @param {import("./types").Contract} contract
 * @returns {(name: string) => boolean}
 */
function allowlistOf({ filesystem, cleanup }) {
  if (!filesystem.output_allowlist || !cleanup.retain_outputs_only) return () => true;
  const globs = filesystem.output_allowlist.map((entry) => (entry.endsWith("/") ? `${entry}**` : entry));
  const matches = picomatch(globs, { dot: true, nobrace: true, nobracket: true, noextglob: true, nonegate: true });
  return (name) => !/\p{Cc}/u.test(name) && matches(name);
}

/** @type {(file: string, folder: string) => boolean} */
const isWithin = (file, folder) => path.relative(folder, file).split("/")[0] !== "..";

/**
 * The workspace may have come with links, and none of them is followed.
 * @param {string} destination
 * @param {string} name empty if the destination is the file itself
 * @param {Uint8Array} bytes
 */
function save(destination, name, bytes) {
  let place = destination;
  for (const part of name.split("/").filter(Boolean)) {
    const folder = fs.lstatSync(place, { throwIfNoEntry: false });
    if (!folder) fs.mkdirSync(place);
    else if (!folder.isDirectory()) return;
    place = path.join(place, part);
  }
  if (fs.lstatSync(place, { throwIfNoEntry: false })?.isDirectory()) return;
  fs.rmSync(place, { force: true });
  fs.writeFileSync(place, bytes, { flag: "wx" });
}

/**
 * @param {import("./types").Cell} cell
 * @param {import("./types").Request} request
 */
exports.download = async (cell, { source, destination, workspace, contract }) => {
  const allowed = allowlistOf(contract);
  let room = contract.resources.output_bytes ?? MOST_BYTES;
  // The cap is for all the writable paths together, so each call shares it out in the same order.
  const places = contract.filesystem.writable_paths.filter((name) => !/^[/~]/.test(name));
  const before = places.map((name) => path.resolve(workspace, name));
  before.length = Math.max(0, before.indexOf(path.resolve(source)));
  const seen = new Set();
  for (const place of [...before, source]) {
    for (const { path: file, size } of await cell.list(place)) {
      if (seen.has(file) || !isWithin(file, place) || !allowed(path.relative(workspace, file)) || size > room) continue;
      seen.add(file);
      room -= size;
      const bytes = isWithin(file, source) ? await cell.read(file) : undefined;
      if (!bytes || bytes.length > size) continue;
      save(destination, path.relative(source, file), bytes);
    }
  }
};

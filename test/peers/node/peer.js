// What every peer shares. A peer writes one JSON value a line to standard
// output, starting with its port, and ends when standard input closes, which
// happens even if the test is killed.
"use strict";

process.stdin.on("end", () => process.exit(0)).resume();
console.log = console.error;

exports.report = (value) => process.stdout.write(JSON.stringify(value) + "\n");
exports.announce = (server) => server.once("listening", () => exports.report({ port: server.address().port }));

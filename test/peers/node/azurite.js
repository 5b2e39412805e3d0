// Azurite's table service, on a port that the system chooses.
"use strict";

const http = require("node:http");
const { announce } = require("./peer");

// Azurite prints the port that it was asked for, not the one that it got.
const createServer = http.createServer;
http.createServer = (...args) => announce(createServer(...args));

process.argv.push(
  "--disableTelemetry", "--inMemoryPersistence", "--silent",
  "--tableHost", "127.0.0.1", "--tablePort", "0",
);
require("azurite/dist/src/table/main");

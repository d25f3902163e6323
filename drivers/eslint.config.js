"use strict";
const js = require("@eslint/js");

// TypeScript knows which names are defined.
module.exports = [js.configs.recommended, { languageOptions: { sourceType: "commonjs" }, rules: { "no-undef": "off" } }];

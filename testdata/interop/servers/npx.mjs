#!/usr/bin/env node
// Stands in for `npx -y NAME@VERSION ARGS...`, so that a recipe runs unedited and downloads nothing.
// It runs the installed package, which must have that version.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const [, spec, ...args] = process.argv.slice(2);
const [, name, wanted] = spec.match(/^(.+)@(.+)$/);
const folder = new URL(`../node_modules/${name}/`, import.meta.url);
const { version, bin } = JSON.parse(readFileSync(new URL('package.json', folder), 'utf8'));
assert.equal(version, wanted, `the installed version of ${name}`);

const entry = new URL(Object.values(bin)[0], folder);
process.argv = [process.execPath, fileURLToPath(entry), ...args];
await import(entry);

#!/usr/bin/env node
// Stands in for a person who consents: it follows the redirects back to the relay.
await fetch(process.argv[2]);

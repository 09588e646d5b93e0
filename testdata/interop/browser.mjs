#!/usr/bin/env node
// Stands in for a person who consents: it keeps cookies, follows redirects and submits each form
// until it is back at the relay. It adds each URL that it is opened with to $BROWSER_LOG.
import { appendFileSync } from 'node:fs';

const typed = { login: 'ada', password: 'any' };
const maxPages = 30;

// Cookies ignore ports, so on loopback one jar serves every site.
const cookies = new Map();

async function load(url, body) {
  if (!['127.0.0.1', 'localhost', '[::1]'].includes(url.hostname)) throw new Error(`${url} is not on loopback`);
  const headers = cookies.size ? { cookie: [...cookies].map((pair) => pair.join('=')).join('; ') } : {};
  const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
  for (const line of response.headers.getSetCookie()) {
    const [, name, value] = line.match(/^([^=]+)=([^;]*)/);
    if (value) cookies.set(name, value);
    else cookies.delete(name);
  }
  return response;
}

const attribute = (tag, name) => tag.match(new RegExp(`\\s${name}="([^"]*)"`))?.[1];

/** What a form sends when it is filled in and its first button is pressed. */
function fill(form) {
  const fields = new URLSearchParams();
  for (const tag of [...(form.match(/<input[^>]*>/g) ?? []), form.match(/<button[^>]*>/)[0]]) {
    const name = attribute(tag, 'name');
    if (name) fields.set(name, typed[name] ?? attribute(tag, 'value') ?? '');
  }
  return fields;
}

async function browse(url) {
  let body;
  for (let page = 0; page < maxPages; page++) {
    const response = await load(url, body);
    const html = await response.text();
    if (response.status >= 400) throw new Error(`${url} answered ${response.status}: ${html}`);
    const location = response.headers.get('location');
    const form = location ? undefined : html.match(/<form.*?<\/form>/s)?.[0];
    if (!location && !form) return;
    url = new URL(location ?? attribute(form, 'action') ?? '', url);
    body = form && fill(form);
  }
  throw new Error(`still not back after ${maxPages} pages`);
}

function log(line) {
  if (process.env.BROWSER_LOG) appendFileSync(process.env.BROWSER_LOG, `${line}\n`);
}

log(process.argv[2]);
try {
  await browse(new URL(process.argv[2]));
} catch (error) {
  log(error); // the relay does not show a browser's stderr
  throw error;
}

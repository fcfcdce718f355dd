// Short labels that can still be told apart.

import { nameOf } from "../words.js";

const LEAD = 10; // letters kept from the start of a name whose middle is cut

function repeated(texts) {
  const seen = new Set();
  return new Set(texts.filter((text) => seen.has(text) || !seen.add(text)));
}

function sharedStart(letters, other = []) {
  let count = 0;
  while (count < letters.length && letters[count] === other[count]) count++;
  return count;
}

const cut = (letters, most) => (letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join(""));

/** Keeps the start, and the word where the name first differs from the one most like it. */
function shorten(letters, shared, most) {
  if (letters.length <= most || shared < most - LEAD) return cut(letters, most);
  const room = most - LEAD;
  const word = letters.lastIndexOf(" ", shared - 1) + 1;
  const from = Math.min(Math.max(word, shared - room / 2), letters.length - room);
  const start = letters.indexOf(" ", from - 1) + 1;
  return `${cut(letters, LEAD)} ${cut(letters.slice(start > 0 && start <= word ? start : from), room)}`;
}

/** A label of about `most` letters for each name. Any that would still read alike are left whole. */
export function labels(names, most) {
  const sorted = [...new Set(names)].sort();
  const letters = sorted.map((name) => [...name]);
  const short = letters.map((own, place) =>
    shorten(own, Math.max(sharedStart(own, letters[place - 1]), sharedStart(own, letters[place + 1])), most),
  );
  const alike = repeated(short);
  return new Map(sorted.map((name, place) => [name, alike.has(short[place]) ? name : short[place]]));
}

/** Each student's name by id. Namesakes get their ids too. */
export function studentNames(students) {
  const shared = repeated(students.map(nameOf));
  const name = (student) => (shared.has(student.name) ? `${student.name} (${student.student_id})` : nameOf(student));
  return new Map(students.map((student) => [student.student_id, name(student)]));
}

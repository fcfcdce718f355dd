// The whole view lives in the address's fragment, so that links, reloading and Back all work.
//   group or course: the class   view: its page   after, column: the page of students and of skills
//   find, filter: searches for students and for skills   sort: the order of skills   help: "all"
//   goal: the homework whose students are listed
//   student: who is open   skill: their skill on top   skills: "all"   practise: the demo visitor's choice

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of a place. A null part is dropped. */
export const address = (parts) =>
  `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value != null))}`;

/** The address of this place with some parts changed. */
export const link = (changes) => address({ ...here(), ...changes });

/** The address that opens a student, or with null closes them. */
export const studentLink = (student, skill = null) => link({ student, skill, skills: null, practise: null });

/** Change the address without adding a step for Back. */
export const amend = (changes) => history.replaceState(null, "", link(changes));

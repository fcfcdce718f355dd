// What is on show lives in the address's fragment, so that links, reloading and Back all work.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of this place with some parts changed. A null part is dropped. */
export const link = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...here(), ...changes }).filter(([, value]) => value != null))}`;

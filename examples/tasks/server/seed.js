/** @type {import("./store.js").TaskFields[]} */
export const seed = [
  { title: "Draft the release notes", done: true },
  { title: "Review the onboarding flow", done: false },
  { title: "Move the nightly backups to the new storage bucket and test a restore", done: false },
  { title: "Renew the domain", done: true },
  { title: "Plan the team offsite", done: false },
];

import { edit, write } from "../test/support/model/index.ts";

// The demo's confirmation dialog. It is too wide for a phone, which nothing shows until someone opens it.

const COMPONENT = `import { type ReactElement, useRef } from "react";

interface Props {
  count: number;
  onConfirm(): void;
}

export function ClearDone({ count, onConfirm }: Props): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <div className="clear-done">
      <button type="button" disabled={count === 0} onClick={() => dialog.current?.showModal()}>
        Clear done
      </button>
      <dialog ref={dialog} className="confirm" aria-labelledby="confirm-title">
        <h2 id="confirm-title">Clear the finished tasks?</h2>
        <p>This deletes {count === 1 ? "1 task" : \`\${count} tasks\`}, and cannot be undone.</p>
        <form method="dialog">
          <button type="submit">Keep</button>
          <button type="submit" className="danger" onClick={onConfirm}>
            Clear
          </button>
        </form>
      </dialog>
    </div>
  );
}
`;

const TOO_WIDE = "  min-width: 26rem;\n";

const STYLES = `.clear-done button {
  padding: 0.45rem 0.9rem;
  border: 1px solid var(--field-border);
  border-radius: 9px;
  background: var(--surface);
  color: var(--text);
}
.clear-done .danger {
  border-color: var(--danger);
  color: var(--danger);
}

.confirm {
${TOO_WIDE}  padding: 1.25rem;
  border: 1px solid var(--border);
  border-radius: var(--radius);
  background: var(--surface);
  color: inherit;
}
.confirm::backdrop {
  background: rgb(0 0 0 / 40%);
}
.confirm h2 {
  margin: 0;
  font-size: 1.15rem;
}
.confirm form {
  display: flex;
  justify-content: end;
  gap: 0.5rem;
}

`;

export const OPEN_DIALOG = { action: "click", target: 'role=button[name="Clear done"]' };

export const buildDialog = [
  write("src/clear-done.tsx", COMPONENT),
  edit("src/styles.css", ".tasks {\n", `${STYLES}.tasks {\n`),
  edit(
    "src/app.tsx",
    "import { NewTaskForm }",
    'import { ClearDone } from "./clear-done.tsx";\nimport { NewTaskForm }',
  ),
  edit(
    "src/app.tsx",
    "  return (\n    <main",
    "  const finished = tasks?.filter((task) => task.done) ?? [];\n\n  return (\n    <main",
  ),
  edit(
    "src/app.tsx",
    "    </main>",
    "      <ClearDone count={finished.length} onConfirm={() => save(Promise.all(finished.map(({ id }) => deleteTask(id))))} />\n    </main>",
  ),
];

export const fixDialog = edit("src/styles.css", TOO_WIDE, "  width: 26rem;\n");

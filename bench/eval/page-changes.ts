import type { Change, Edit } from "./change.ts";

const APP = "src/app.tsx";
const FORM = "src/new-task-form.tsx";
const LIST = "src/task-list.tsx";

const ON_DELETE = "onDelete={(task) => save(deleteTask(task.id))}";
const LOADING = '      {!tasks && !error && <p className="notice">Loading…</p>}\n';
const SAVE = "  /** Sends a change";

const whileSaving = (submit: string): Edit[] => [
  [FORM, 'useState("");\n', 'useState("");\n  const [saving, setSaving] = useState(false);\n'],
  [FORM, '    if (await onAdd(title)) setTitle("");\n', `    if (saving) return;\n    setSaving(true);\n${submit}`],
];

export const PAGE_CHANGES: Change[] = [
  {
    name: "no-double-add",
    description: "Ignore a second press of Add while the first is being saved.",
    edits: whileSaving('    if (!(await onAdd(title))) return;\n    setTitle("");\n    setSaving(false);\n'),
    bug: {
      problem: "After one refused title, the form never adds again.",
      at: [[FORM, 'if (!(await onAdd(title))) return;\n    setTitle("");\n    setSaving(false);']],
    },
  },
  {
    name: "bold-titles",
    description: "Show the part of a title between asterisks in bold.",
    edits: [
      [
        LIST,
        '<span className="task-title">{task.title}</span>',
        '<span className="task-title" dangerouslySetInnerHTML={{ __html: withBold(task.title) }} />',
      ],
      [
        LIST,
        "export function TaskList",
        'function withBold(title: string): string {\n  return title.replace(/\\*([^*]+)\\*/g, "<b>$1</b>");\n}\n\nexport function TaskList',
      ],
    ],
    bug: {
      problem: "A title's HTML runs in the page.",
      at: [
        [LIST, "dangerouslySetInnerHTML"],
        [LIST, "return title.replace("],
      ],
    },
  },
  {
    name: "instant-delete",
    description: "Take a deleted task off the page without fetching the list again.",
    edits: [
      [APP, ON_DELETE, "onDelete={remove}"],
      [
        APP,
        SAVE,
        `  async function remove(task: Task): Promise<void> {
    try {
      await deleteTask(task.id);
      setTasks(tasks?.filter(({ id }) => id !== task.id));
      setError("");
    } catch (cause) {
      setError((cause as Error).message);
    }
  }

${SAVE}`,
      ],
    ],
    bug: { problem: "Of two quick deletions, the first task comes back.", at: [[APP, "setTasks(tasks?.filter("]] },
  },
  {
    name: "ask-before-delete",
    description: "Ask before an open task is deleted. A finished one is deleted at once.",
    edits: [[APP, ON_DELETE, 'onDelete={(task) => task.done || (confirm("Delete it?") && save(deleteTask(task.id)))}']],
    bug: { problem: "A finished task can no longer be deleted.", at: [[APP, "task.done || (confirm("]] },
  },
  {
    name: "one-add-at-a-time",
    description: "Ignore a second press of Add while the first is being saved.",
    edits: whileSaving('    if (await onAdd(title)) setTitle("");\n    setSaving(false);\n'),
  },
  {
    name: "count-in-tab",
    description: "Show the number of open tasks in the tab's title, when there are any.",
    edits: [
      [
        APP,
        SAVE,
        `  const open = tasks?.filter((task) => !task.done).length;
  useEffect(() => {
    document.title = open ? ["Tasks (", open, ")"].join("") : "Tasks";
  }, [open]);

${SAVE}`,
      ],
    ],
  },
  {
    name: "all-done",
    description: "Say so when there are tasks and all of them are done.",
    edits: [
      [
        APP,
        LOADING,
        `${LOADING}      {tasks && tasks.length > 0 && tasks.every((task) => task.done) && <p className="notice">All done.</p>}\n`,
      ],
    ],
  },
  {
    name: "no-suggestions",
    description: "Keep the browser from suggesting earlier titles, and label a phone's Enter key as done.",
    edits: [
      [FORM, '        type="text"\n', '        type="text"\n        autoComplete="off"\n        enterKeyHint="done"\n'],
    ],
  },
];

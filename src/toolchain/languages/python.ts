import { inFolder } from "../in-folder.ts";
import type { DatabaseKind, Detected, Folder, Folders, Toolchain } from "../toolchain.ts";

const PROJECT_FILES = ["pyproject.toml", "requirements.txt", "Pipfile", "setup.py", "manage.py"];
const REQUIREMENTS =
  /^(requirements([-_.](dev|development|test|tests|local))?|requirements\/(base|dev|local|test)|(dev|test)-requirements)\.txt$/;
const CHECKER = /^(?:(?:uv|poetry|pipenv) run |python3? -m )?((?:ruff|flake8|mypy|pyright|pylint|black|isort)\b[^$]*)$/;
const ENTRY_FILE = /^(src\/)?(\w+\/)?(main|app|server|api|wsgi|asgi|application)\.py$/;

const ASK_REGISTRY = `
import os
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("install").parse_args([])[0]
index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or options.index_url
print("PIP_INDEX_URL=" + index, "UV_DEFAULT_INDEX=" + index, sep="\\n")
for extra in options.extra_index_urls[:1]: print("PIP_EXTRA_INDEX_URL=" + extra, "UV_INDEX=" + extra, sep="\\n")
if PyPI.simple_url in [index, *options.extra_index_urls]: print("https://" + PyPI.file_storage_domain)`;

export const python: Toolchain = {
  files: {
    manifests: [
      "*requirements*.{txt,in}",
      "requirements/**",
      "constraints*.txt",
      "pyproject.toml",
      "{uv,poetry}.lock",
      "Pipfile{,.lock}",
      "setup.{py,cfg}",
    ],
    projects: PROJECT_FILES,
    packages: [".venv", "venv"],
    tests: ["tests.py", "test_*.py"],
    checkSettings: ["pytest.ini", "conftest.py", "tox.ini", "mypy.ini", "pyrightconfig.json", "ruff.toml", ".flake8"],
    mixedSettings: ["pyproject.toml", "setup.cfg"],
  },
  patterns: {
    skip: [/mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\(|unittest\.skip|\.skipTest\(/],
    testCase: [/(?:async )?def test_/],
    silencer: [/#\s*(?:noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable)/],
    testSelection: [/\b(?:testpaths|addopts|ignore_errors)\b/],
    checker: [/\bpytest\b/],
    testRunner: [/pytest|unittest|coverage|tox/],
    launcher: [/(?:uv|poetry) run|python3? -m/],
    plainInstall: [/(?:\S*pip3?|uv pip) install(?: -[rc] \S+| -q)+|(?:python3? -m|uv) venv(?: \S+)?|uv sync(?: -\S+)*/],
  },
  ignored: [
    ...["__pycache__/", "*.egg-info/", ".venv/", ".tox/", ".coverage"],
    ...[".pytest_cache/", ".hypothesis/", ".mypy_cache/", ".ruff_cache/"],
  ],
  tools: [
    {
      name: "python",
      title: "Python",
      versionFiles: [".python-version", "runtime.txt"],
      // Debian's Python comes without these two modules, and can then install nothing.
      probe: "python3 -c 'import ensurepip, pip' && python3 --version",
      packages: ["python", "pip"],
      usedBy: /\b(pip3?|venv|uvx?|poetry|pipenv)\b/,
      series: ["3.12", "3.13", "3.11", "3.14", "3.10"],
      env: { PYTHONUNBUFFERED: "1", PIP_DISABLE_PIP_VERSION_CHECK: "1" },
      askRegistry: ["python3", "-c", ASK_REGISTRY],
    },
    {
      name: "uv",
      title: "uv",
      probe: "uv --version",
      packages: ["uv"],
      usedBy: /\buvx?\b/,
      series: ["0"],
      env: { UV_PYTHON_DOWNLOADS: "never", UV_LINK_MODE: "copy" },
    },
  ],
  detect,
};

async function detect(folders: Folders, stated: readonly string[]): Promise<Detected | undefined> {
  const [app] = folders;
  const requirements = app.files.filter((file) => REQUIREMENTS.test(file));
  if (requirements.length === 0 && !PROJECT_FILES.some(app.has)) return undefined;
  const project = (await app.read("pyproject.toml")) ?? "";
  const manifests = await Promise.all([...requirements, "Pipfile", "setup.py"].map(app.read));
  const uses = (name: string): boolean => new RegExp(`\\b${name}\\b`, "i").test([project, ...manifests].join("\n"));
  const asked = /^(?:requires-)?python\s*=\s*["']([^"']+)/m.exec(project)?.[1] ?? "*";
  const range = asked
    .replace(/!=[^,]*|,/g, " ")
    .replace(/~=\s*(\d+\.\d+)(?!\.)/, "^$1")
    .replace("~=", "~")
    .replace("==", "");
  const { tools, ...installing } = installOf(folders, requirements, project);
  return {
    ...installing,
    check: checksOf(stated, uses),
    test: testsOf(app, uses("pytest")),
    ...(await serverOf(app, uses)),
    tools: { python: range.trim(), ...tools },
  };
}

/** Every way of installing ends in a `.venv`, which goes on the PATH. */
function installOf(
  folders: Folders,
  requirements: string[],
  project: string,
): Pick<Detected, "install" | "installHooks" | "paths" | "tools"> {
  const [app] = folders;
  const locked = folders.findIndex((folder) => folder.has("uv.lock"));
  const paths = [`${"../".repeat(Math.max(locked, 0))}.venv/bin`];
  const withUv = (command: string): ReturnType<typeof installOf> => ({
    install: [command],
    installHooks: [command],
    paths,
    tools: { uv: "*" },
  });
  if (locked >= 0) return withUv(inFolder(app, folders[locked] ?? app, "uv sync --frozen --all-packages"));
  if (/^\[tool\.poetry/m.test(project)) return withUv("POETRY_VIRTUALENVS_IN_PROJECT=1 uvx poetry install");
  if (app.has("Pipfile") && requirements.length === 0)
    return withUv("PIPENV_VENV_IN_PROJECT=1 uvx pipenv install --dev");
  const isPackage = /^\[project\]/m.test(project) || app.has("setup.py");
  if (requirements.length === 0 && /^\[project\]/m.test(project)) return withUv("uv sync --all-extras");
  const editable =
    isPackage && (app.has("setup.py") || /^\[build-system\]/m.test(project)) ? [".venv/bin/pip install -e ."] : [];
  const listed =
    requirements.length > 0 ? [`.venv/bin/pip install ${requirements.map((file) => `-r ${file}`).join(" ")}`] : [];
  const steps = [...listed, ...editable];
  return {
    install: steps.length > 0 ? [["python3 -m venv .venv", ...steps].join(" && ")] : [],
    installHooks: editable,
    paths,
  };
}

/** The linters that CI runs and the project installs, in the forms that rewrite nothing. */
function checksOf(stated: readonly string[], uses: (name: string) => boolean): string[] {
  const inCi = stated.flatMap((command) => CHECKER.exec(command)?.[1] ?? []);
  const readOnly = (inCi.length > 0 ? inCi : ["ruff check ."]).map((command) =>
    command
      .replace(/ --fix\b\S*/g, "")
      .replace(/^(ruff format|black|isort)(?!.*--check)/, "$1 --check")
      .replace(/^ruff check/, "$& --no-fix"),
  );
  return [...new Set(readOnly)].filter((command) => uses(command.split(" ")[0] ?? ""));
}

function testsOf(app: Folder, hasPytest: boolean): string[] {
  const inSubproject = (file: string): boolean =>
    PROJECT_FILES.some((name) => app.has(`${file.split("/")[0]}/${name}`));
  const tests = app.files.filter(
    (file) => /(^|\/)(tests?|test_[^/]*|[^/]*_test)\.py$/.test(file) && (!inSubproject(file) || /^tests?\//.test(file)),
  );
  if (tests.length === 0) return [];
  if (hasPytest) return ["python3 -m pytest"];
  if (app.has("manage.py")) return ["python3 manage.py test"];
  // unittest does not look into a folder that is not a package.
  const folder = ["tests", "test"].find((name) => tests[0]?.startsWith(`${name}/`) && !app.has(`${name}/__init__.py`));
  return [folder ? `python3 -m unittest discover -s ${folder}` : "python3 -m unittest"];
}

async function serverOf(
  app: Folder,
  uses: (name: string) => boolean,
): Promise<Pick<Detected, "dev" | "setup" | "needs" | "rendersPages">> {
  if (app.has("manage.py") && !uses("flask")) {
    const settings = app.files.filter((file) => /^(\w+\/){1,2}settings(\/\w+)?\.py$/.test(file)).slice(0, 10);
    const text = (await Promise.all(settings.map(app.read))).join("\n");
    const engine = /^[^#\n]*django\.db\.backends\.(postgres|mysql)/m.exec(text)?.[1] as DatabaseKind | undefined;
    const dev = ["python3 manage.py runserver --noreload"];
    return { dev, setup: ["python3 manage.py migrate --noinput"], needs: engine ? [engine] : [], rendersPages: true };
  }
  const alembic = app.has("alembic.ini") ? ["alembic upgrade head"] : [];
  const flask = (options: string): Awaited<ReturnType<typeof serverOf>> => ({
    dev: [`flask ${options}run`],
    setup: app.has("migrations/alembic.ini") ? [`flask ${options}db upgrade`] : alembic,
    rendersPages: true,
  });
  if (app.has(".flaskenv")) return flask("");
  const packages = app.files.filter((file) => /^(src\/)?\w+\/__init__\.py$/.test(file));
  for (const file of [...app.files.filter((name) => ENTRY_FILE.test(name)), ...packages].slice(0, 30)) {
    const text = (await app.read(file)) ?? "";
    const module = file.replace(/^src\/|(\/__init__)?\.py$/g, "").replaceAll("/", ".");
    const asgi = /^(\w+)(?::.*)? = (?:FastAPI|Starlette|Litestar)\(/m.exec(text)?.[1];
    if (asgi)
      return { dev: [`uvicorn ${module}:${asgi}${file.startsWith("src/") ? " --app-dir src" : ""}`], setup: alembic };
    if (uses("flask") && /\bFlask\(/.test(text)) return flask(`--app ${file.replace("/__init__.py", "")} `);
    if (file.endsWith("__init__.py") || !/\.serve_forever\(|\b(uvicorn\.run|run_app)\(/.test(text)) continue;
    return { dev: [`python3 ${file}`], setup: alembic };
  }
  return { dev: [], setup: alembic };
}

// Checks KQL with Microsoft's parser: the commands in the first file, and then
// the query in the second against the tables that the commands make.
const fs = require("fs");
require("@kusto/language-service-next/bridge.min.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.min.js");
const { KustoCode, GlobalState, Symbols } = Kusto.Language;

const [commands, query] = process.argv.slice(2).map((name) => fs.readFileSync(name, "utf8"));
const tables = [...commands.matchAll(/\.create-merge table \['(.+)'\] (\([^]*?\n\))/g)].map(
  ([, name, schema]) => Symbols.TableSymbol.From(schema).WithName(name));
const globals = GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("db", tables));

for (const text of [...commands.split(/\n\n+/), query].filter((text) => text?.replace(/^\/\/.*$/gm, "").trim())) {
  const code = KustoCode.ParseAndAnalyze(text, globals);
  const problems = [...Bridge.toArray(code.GetDiagnostics())].map((d) => d.Message);
  // The parser passes over a command that it does not know.
  if (code.Syntax.GetFirstDescendant(Kusto.Language.Syntax.UnknownCommand)) problems.push("unknown command");
  if (problems.length > 0) {
    console.log(problems.join("\n"), "in:", text);
    process.exitCode = 1;
  }
}

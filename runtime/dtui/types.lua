---@meta
-- The types of dtui's Lua API, for lua-language-server. Nothing here runs.

-- The document ---------------------------------------------------------------------------------------------

---What `init.lua` returns. Maps merge with the layers below; lists and functions replace; `false` removes.
---@class dtui.Document
---@field theme? string|{ dark?: string, light?: string }
---@field themes? table<string, dtui.Theme> Besides the files in `themes/`.
---@field keymap? string
---@field keymaps? table<string, dtui.Keymap> Besides the files in `keymaps/`.
---@field keys? dtui.Keys Changes to the keymap.
---@field commands? table<string, dtui.Command|false>
---@field panels? table<string, dtui.Panel|false>
---@field status? table<string, dtui.Segment|false>
---@field cards? table<string, dtui.Card|false>
---@field on? table<dtui.Hook, table<string, dtui.Binding|false>>
---@field layout? { order?: ("header"|"body"|"composer"|"status")[], max_width?: integer }
---@field agent? string A name under `agents`.
---@field agents? table<string, dtui.Agent|false>
---@field launchers? table<string, dtui.Launcher|false>
---@field pane_layouts? table<string, dtui.PaneLayout|false>
---@field plugins? table<string, dtui.PluginSource|false> Only in the user's own `init.lua`.
---@field language? string "auto", "en", "zh", or a name under `strings`.
---@field strings? table<string, table<string, string>> Translations by language, besides `lua/strings/`.
---@field motion? "full"|"reduced"
---@field screen_reader? boolean
---@field transparent? boolean
---@field mouse? boolean
---@field inline? boolean
---@field on_hangup? "quit"|"detach"
---@field fold_pastes? boolean
---@field alerts? boolean

---@class dtui.Agent
---@field kind? "dsh"|"acp"|"deerflow"|"demo"
---@field title? string
---@field command? string[] The program and its arguments. No shell reads them.
---@field env? table<string, string>
---@field cwd? string
---@field model? string
---@field [string] any The settings of its kind.

---A program for a terminal pane. It is offered when it is on `PATH`.
---@class dtui.Launcher
---@field title? string
---@field command? string[] The program and its arguments. No shell reads them.
---@field env? table<string, string>
---@field state? string A variable, which is set to the private folder `.dsh-terminal/NAME` in the workspace.
---@field order? integer Its place in the list.

---A split into `columns` or `rows`. The whole holds the conversation once.
---@class dtui.PaneLayout
---@field title? string
---@field columns? ("conversation"|"pane"|dtui.PaneLayout)[]
---@field rows? ("conversation"|"pane"|dtui.PaneLayout)[]
---@field sizes? integer[] Each part's share of the room.

---@class dtui.Pane
---@field number integer
---@field title? string Nil while it is empty.
---@field live boolean Whether its program is starting or running.
---@field shown boolean
---@field focused boolean
---@field bell boolean Whether it has rung since it last had the focus.

---@class dtui.Theme
---@field extends? string
---@field color? boolean With false, nothing is drawn in colour.
---@field tones? table<string, string|dtui.Tone|false> A string is a foreground colour.
---@field glyphs? table<string, string>
---@field spinner? string[]

---@class dtui.Tone
---@field link? string Another tone to start from.
---@field fg? string "#rrggbb", "default", or a name such as "bright-blue".
---@field bg? string
---@field bold? boolean
---@field dim? boolean
---@field italic? boolean
---@field underline? boolean
---@field reverse? boolean
---@field strike? boolean
---@field dark? string|dtui.Tone Laid over the rest on a dark background.
---@field light? string|dtui.Tone

---A command's name, or its name with arguments: `{ "pane.split", side = "below" }`.
---@alias dtui.Binding string|{ [1]: string, [string]: any }

---Keys by context. A key is written `ctrl-p` or `Ctrl+P`, and a sequence `ctrl-x 2`.
---@alias dtui.Keys table<string, table<string, dtui.Binding|false>>

---@class dtui.Keymap
---@field extends? string
---@field [string] table<string, dtui.Binding|false>

---@alias dtui.Event
---| "turn.started" | "turn.ended" | "message.user" | "message.assistant" | "message.context"
---| "tool.started" | "tool.updated" | "tool.ended" | "notice" | "activity"

---@alias dtui.Hook
---| dtui.Event | "session.opened" | "approval.asked" | "question.asked" | "agent.changed" | "project.untrusted"

---A palette row, a slash command and a key target. An entry for a built-in command needs no `run`.
---@class dtui.Command
---@field title? string Without one, the palette leaves it out.
---@field slash? string|string[] What follows the name arrives as `ctx.args.text`.
---@field hint? string What may follow the slash name. Square brackets make it optional, and `on|off` offers words.
---@field screen? boolean Whether it needs the full screen.
---@field when? "always"|"idle"|"running"|"draft"|"no_draft"|"selection"|"browsing"|"approval"
---@field run? (fun(ctx: dtui.Context): any, string?)|dtui.Binding A coroutine; `return nil, reason` shows the reason.
---@field complete? fun(ctx: dtui.Context): dtui.Completion[]? Offers what may follow the slash name.

---@alias dtui.Completion string|{ value: string, description?: string }

---Fetches data for a view, as a coroutine. It runs when the view opens, on `ctx.refresh()`, when something
---it read from `ctx` changes, and when a reply it requested goes stale. It returns plain data, or nil and why.
---@alias dtui.Loader fun(ctx: dtui.Context): any, string?

---The commands `NAME.open`, `.close`, `.toggle` and `.refresh` come free; `open` takes the props as arguments.
---@class dtui.Panel
---@field title? string
---@field place? "left"|"right"|"top"|"bottom"|"float"|"full"|"composer"
---@field size? integer Columns at the sides and for a float; rows at the top, the bottom and the composer.
---@field open? boolean Shown from the start, without the focus. It takes no room while its view is nil.
---@field state? table Plain data, with which each session's folds start.
---@field fold? table<dtui.Event, fun(state: table, event: dtui.Record|dtui.Call)>
---@field load? table<string, dtui.Loader> Each result is `ctx.data[name]`.
---@field view? fun(state: table, ctx: dtui.View): dtui.Child
---@field commands? table<string, dtui.Command|false> Each is named `PANEL.NAME`.
---@field keys? table<string, dtui.Binding|false> These apply while it has the focus.
---@field on_select? dtui.Binding Runs when the selection moves.
---@field on_close? dtui.Binding

---@class dtui.Segment
---@field line? "header"|"status"
---@field side? "left"|"right"
---@field order? integer
---@field priority? integer The lowest is dropped first when the line is narrow.
---@field load? table<string, dtui.Loader>
---@field view? fun(ctx: dtui.View): dtui.Child

---Cards are tried from the last layer to the first; in a layer, those with a `match` first, then by name.
---@class dtui.Card
---@field match? { kind?: dtui.ToolKind|dtui.ToolKind[], name?: string|string[], title?: string|string[] } `*` stands for any text.
---@field view? fun(call: dtui.Call, ctx: dtui.View): dtui.Child Nil passes the call to the next card.

---@alias dtui.Grant "events"|"composer"|"send"|"read"|string `exec:git` lets it run that program.

---@class dtui.PluginSource
---@field git? string
---@field path? string
---@field allow? dtui.Grant[]

---What a plugin's `init.lua` returns. Every entry is named after the plugin: `NAME` or `NAME.something`.
---@class dtui.Plugin
---@field api 1
---@field needs? dtui.Grant[]
---@field panels? table<string, dtui.Panel>
---@field cards? table<string, dtui.Card>
---@field status? table<string, dtui.Segment>
---@field commands? table<string, dtui.Command>
---@field on? table<dtui.Hook, table<string, dtui.Binding>>
---@field themes? table<string, dtui.Theme>
---@field keys? dtui.Keys Suggestions, which apply where the key is free.

-- ctx ------------------------------------------------------------------------------------------------------

---What a view can read. It runs again when something that it read changes. An unknown fact is nil.
---@class dtui.View
---@field props table What the panel was opened with.
---@field selection any The selected item of the panel's list.
---@field inputs table<string, string> The text of the panel's inputs, by id.
---@field data table<string, dtui.Loaded> What `load` has fetched.
---@field expanded boolean Of a card.
---@field compact boolean Of a card.
---@field page integer Of a card, from 0.
---@field state table<string, any> Plain data for this session, which commands assign. It outlives a reload.
---@field store table<string, any> The same for all sessions, kept on disk.
---@field now integer Milliseconds since the Unix epoch. Time passing does not run a view again.
---@field front_end "screen"|"line"|"print"
---@field width integer
---@field cwd string
---@field home string
---@field session? { id: string }
---@field title? string
---@field activity "idle"|"running"|"interrupting"|"waiting"
---@field agent { name: string, title: string, demo: boolean }
---@field agent_status? { state: string, message?: string, name?: string }
---@field agent_commands? { name: string, description: string, hint?: string, as_prompt: boolean }[]
---@field capabilities? string[] The methods that `ctx.request` can ask of this agent.
---@field model? { provider?: string, id: string, effort?: string }
---@field permission? string
---@field planning? boolean
---@field read_only? string
---@field usage? dtui.Usage
---@field inventory? { skills: integer, tools: integer, root?: string }
---@field todos? { text: string, status: "pending"|"in_progress"|"completed" }[]
---@field goal? { objective: string, status: string }
---@field jobs? { id: string, label: string, owner?: string, running: boolean, status: string, detail?: string }[]
---@field subagents? { id: string, parent: string, depth: integer, label: string, running: boolean, status: string, continuable: boolean }[]
---@field image_limits? { count?: integer, bytes_each?: integer, bytes_total?: integer, media_types: string[] }
---@field queue? { id: string, text: string, held: boolean, steering: boolean, images: integer }[]
---@field attachments? table[]
---@field panes? dtui.Pane[]
---@field tabs? table[]
---@field palette? { name: string, title: string, slash?: string, hint?: string, key?: string, enabled: boolean }[]
---@field keys table<string, string> A key for each command that has one.
---@field mode? string The composer's vim mode.
---@field config dtui.Config
---@field bindings { context: string, key: string, command: string, title?: string }[] The live keymap.
---@field settings { key: string, value: string, source: string }[] The merged document, without credentials.
---@field problems { text: string, rejected: boolean }[] What is wrong with the config now.
---@field log { time: integer, source: string, level: dtui.Level, text: string }[] The agent's stderr, `print` and Lua's errors.
---@field [string] any

---@class dtui.Loaded
---@field value any The last result, which stays while the next one loads.
---@field loading boolean
---@field error? string

---@class dtui.Usage
---@field tokens? { input: integer, output: integer, cached: integer }
---@field used? integer
---@field limit? integer Known only along with `used`.
---@field breakdown { name: string, tokens: integer }[]
---@field cost? { amount: number, currency: string }

---@class dtui.Config
---@field folder string
---@field agents { name: string, title: string }[]
---@field theme { dark: string, light: string }
---@field themes string[]
---@field keymap string
---@field keymaps string[]
---@field language string
---@field screen_reader boolean
---@field untrusted? string[] The project's files, while its Lua waits to be trusted.

---@alias dtui.Level "info"|"success"|"warning"|"error"

---What a command or a loader can do. A call waits for its result; one that fails returns nil and the reason.
---@class dtui.Context: dtui.View
---@field args table The binding's arguments.
---@field event? dtui.Record|dtui.Call|dtui.Approval What fired the hook.
---@field run fun(command: string, args?: table): any, string?
---@field request fun(method: string, params?: table): any, string? Asks the agent. An empty reply is `true`.
---@field send fun(text: string): any, string? Sends a prompt, or queues it during a turn.
---@field notify fun(text: string, level?: dtui.Level)
---@field composer { text: (fun(): string), insert: fun(text: string), set: fun(text: string) }
---@field open fun(panel: string, props?: table)
---@field close fun(result?: any) Closes the panel that this command ran in.
---@field refresh fun(panel?: string) Runs the loaders of that panel or segment, or of this one, again.
---@field partial fun(value: any) In a loader: shows a result, and goes on.
---@field pick fun(spec: dtui.PickSpec): any The chosen item, or nil.
---@field prompt fun(spec: string|{ title: string, value?: string, placeholder?: string, masked?: boolean }): string?
---@field confirm fun(spec: string|{ title: string, text?: string }): boolean
---@field exec fun(spec: dtui.ExecSpec): { code: integer, stdout: string, stderr: string } No shell is involved.
---@field read fun(path: string): string?, string?
---@field sleep fun(seconds: number)
---@field every fun(seconds: number|false, command: string) Runs a command in this session until told `false`, skipping a tick while Lua is behind.

---@class dtui.PickSpec
---@field title? string
---@field text? string
---@field items? (string|{ label: string, detail?: string, [string]: any })[] Or list them in the spec itself.
---@field selected? string A label.
---@field [integer] string|table

---@class dtui.ExecSpec
---@field [integer] string The program and its arguments.
---@field stdin? string
---@field cwd? string
---@field env? table<string, string> More variables. The program inherits all but the keys of models.
---@field timeout? number Seconds; 60 unless given.

-- Events ---------------------------------------------------------------------------------------------------

---Text of any size, which stays outside Lua until it is read. Nodes take it as it is, and `#`, `..`,
---`tostring` and the methods of strings work on it.
---@class dtui.Text: stringlib
---@field head fun(self: dtui.Text, lines: integer): string
---@field tail fun(self: dtui.Text, lines: integer): string
---@field line_count fun(self: dtui.Text): integer
---@field json fun(self: dtui.Text): any Nil unless it is JSON.
---@operator len: integer
---@operator concat: string

---@class dtui.Record
---@field type string
---@field time integer
---@field seq? integer
---@field text? dtui.Text
---@field [string] any

---The event of `approval.asked`.
---@class dtui.Approval
---@field id integer What the `approval` commands take.
---@field call dtui.Call
---@field reason? string
---@field choices { id: string, label: string, kind: "allow_once"|"allow_always"|"reject_once"|"reject_always" }[]

---@alias dtui.ToolKind "read"|"edit"|"delete"|"move"|"search"|"execute"|"think"|"fetch"|"other"

---@class dtui.Call
---@field id string
---@field name? string
---@field kind dtui.ToolKind
---@field title string
---@field description? string
---@field status "running"|"done"|"failed"
---@field input dtui.Text The arguments, as JSON.
---@field output dtui.Text
---@field exit_code? integer A command that ran and exited with an error may still be "done".
---@field diffs dtui.Diff[]
---@field paths string[] The path of each diff, which is quicker to read in a fold.
---@field read? { path: string, first_line: integer, line_count: integer, total_lines?: integer, text: dtui.Text }
---@field search? { hits: { path: string, line?: integer, text?: string }[], total: integer, truncated: boolean }
---@field web? { sources: { url: string, title?: string }[], answer?: dtui.Text, status_code?: integer }
---@field time? integer In folds and hooks.
---@field seq? integer

---@class dtui.Diff
---@field path string
---@field old? dtui.Text|string Nil for a new file.
---@field new dtui.Text|string
---@field added? integer Lines, in the diffs of a call.
---@field removed? integer
---@field first_line? integer

---@class dtui.Image
---@field name string
---@field media_type string
---@field data dtui.Text|string Base64.
---@field attachment? string

-- Views ----------------------------------------------------------------------------------------------------

---A string is a span. A table holds spans, and gives them its `tone` and `link`.
---@alias dtui.Line string|number|dtui.Text|{ [integer]: dtui.Child, tone?: string, link?: string, [string]: any }

---Nil and false are skipped.
---@alias dtui.Child dtui.Node|dtui.Line|false|nil

---@class dtui.Node: dtui.Sized
---@field node string

---A child of a row or a column takes the room it needs, unless it says otherwise.
---@class dtui.Sized
---@field size? integer Cells.
---@field grow? integer Shares of what the others leave.

---@class dtui.TextSpec: dtui.Sized
---@field [integer] dtui.Child
---@field tone? string
---@field link? string
---@field wrap? boolean With false, it is cut with an ellipsis.
---@field align? "left"|"center"|"right"

---@class dtui.StackSpec: dtui.Sized
---@field [integer] dtui.Child
---@field gap? integer

---@class dtui.BoxSpec: dtui.StackSpec
---@field title? dtui.Line
---@field border? boolean
---@field tone? string
---@field padding? integer
---@field indent? integer

---`row` returns a line, which may also hold `aside` (a line for the right edge), `search` (what the filter
---matches), `disabled` (a heading) and `key` (else the item's `key`, `id`, `name` or `label`, or its place).
---@class dtui.ListSpec: dtui.Sized
---@field id string
---@field items? any[]
---@field row? fun(item: any, index: integer): dtui.Line
---@field empty? dtui.Line
---@field filter? string The id of the input that filters it.
---@field selected? string The key of the item to select at first.

---@class dtui.TableSpec: dtui.Sized
---@field header? dtui.Line[]
---@field rows dtui.Line[][]

---@class dtui.InputSpec: dtui.Sized
---@field id string
---@field value? string The text at first.
---@field prompt? dtui.Line
---@field placeholder? string
---@field masked? boolean

---Shows page `page` (from 0) of `lines` lines each, counted from the start or the end.
---@class dtui.Window: dtui.Sized
---@field lines? integer
---@field page? integer
---@field from_end? boolean

---@class dtui.CodeOptions: dtui.Window
---@field language? string A name, an extension or a path.
---@field first_line? integer

---@class dtui.OutputOptions: dtui.Window
---@field tone? string

---@class dtui.GaugeOptions: dtui.Sized
---@field width? integer
---@field tone? string

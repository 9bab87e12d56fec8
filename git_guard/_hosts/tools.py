"""The tools that are passed over, under all hosts' names for them. Any other that is not known may change files.

They read, plan, ask, wait, or start a subagent whose own calls are seen. The bridge has the same list.
"""

_CAPITALISED = """
    Read Glob Grep LS LSP NotebookRead ReadMediaFile ReadLints SemanticSearch WebFetch WebSearch FetchURL ToolSearch
    ListMcpResourcesTool ReadMcpResourceTool TodoWrite TodoRead TodoList TaskCreate TaskGet TaskUpdate TaskList
    CreateGoal GetGoal UpdateGoal SetGoalBudget EnterPlanMode ExitPlanMode AskUserQuestion ReportFindings
    Agent AgentSwarm Task Workflow SendMessage ListAgents TaskOutput TaskStop BashOutput WaitFor ScheduleWakeup CronList
"""
_IN_LOWER_CASE = """
    read view glob grep list lsp read_file read_many_files list_directory grep_search search_file_content view_image
    webfetch websearch web_fetch web_search google_web_search tool_search list_mcp_resources read_mcp_resource
    todowrite todoread write_todos update_plan update_topic report_intent enter_plan_mode exit_plan_mode
    question ask_user request_user_input skill activate_skill git_guard_check git_guard_log
    task subagent invoke_agent spawn_agent wait_agent close_agent send_input read_agent write_agent list_agents
    read_bash list_bash read_background_output list_background_processes
    list_dir search_tool todo_write ask_user_question spawn_subagent get_command_or_subagent_output scheduler_list
    kill_command_or_subagent agent get_goal update_goal find ls file_search semantic_search get_errors fetch_webpage
    manage_todo_list get_terminal_output get_task_output kill_terminal runSubagent search_subagent vscode_askQuestions
    hashline_read hashline_grep
"""
PASSED_OVER = frozenset((_CAPITALISED + _IN_LOWER_CASE).split())
# It runs the shell commands in a skill's text.
SKILL = "Skill"
# Those of `PASSED_OVER` that show the content of the files that they name.
PRINTING = ("Read", "NotebookRead", "read", "view", "read_file", "read_many_files", "hashline_read")
SEARCHING = ("Grep", "grep", "grep_search", "search_file_content", "hashline_grep")

"""A tool loop with langchain-deepseek."""

import functools
import operator

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_deepseek import ChatDeepSeek
from task import KEY, MOST_TURNS, THINKING, read_file


def chat(task):
    reader = tool(read_file)
    model = ChatDeepSeek(model=task.model, api_base=f"{task.url}/v1", api_key=KEY, max_retries=0, extra_body=THINKING)
    bound = model.bind_tools([reader])
    messages = [HumanMessage(task.prompt)]
    for _ in range(MOST_TURNS):
        answer = functools.reduce(operator.add, bound.stream(messages)) if task.stream else bound.invoke(messages)
        if not answer.tool_calls:
            return answer.content
        messages += [answer, *map(reader.invoke, answer.tool_calls)]
    return None

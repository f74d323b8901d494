//! How a back end answers queries. It has one table of handlers, which also says what its capabilities are.

use super::method::{Method, Query, QueryReply};
use crate::base::Sink;
use crate::log::Fact;
use crate::tr;

/// Where the reply to a query of method `M` goes.
pub type Responder<M> = Sink<Result<<M as Method>::Reply, String>>;

/// One pass through a table, which is a function that calls [`Self::on`] for each query that it answers.
#[derive(Default)]
pub struct Dispatch {
    unanswered: Option<(Query, Sink<Result<QueryReply, String>>)>,
    methods: Vec<&'static str>,
}

impl Dispatch {
    /// The methods that `table` has handlers for. None of them runs.
    pub fn capabilities(table: impl FnOnce(&mut Self)) -> Fact {
        let mut dispatch = Self::default();
        table(&mut dispatch);
        Fact::Capabilities(dispatch.methods.into_iter().map(String::from).collect())
    }

    /// Gives `query` to its first handler in `table`, or refuses it.
    pub fn answer(query: Query, reply: Sink<Result<QueryReply, String>>, table: impl FnOnce(&mut Self)) {
        let mut dispatch = Self { unanswered: Some((query, reply)), methods: Vec::new() };
        table(&mut dispatch);
        if let Some((query, reply)) = dispatch.unanswered {
            reply.send(Err(Self::refusal(query.name())));
        }
    }

    pub fn refusal(method: &str) -> String {
        tr!("This agent does not offer %s", method)
    }

    pub fn on<M: Method>(&mut self, handler: impl FnOnce(M) -> Result<M::Reply, String>) {
        self.on_later(|method: M, reply| reply.send(handler(method)));
    }

    /// For a handler that replies when it is ready.
    pub fn on_later<M: Method>(&mut self, handler: impl FnOnce(M, Responder<M>)) {
        if !self.methods.contains(&M::NAME) {
            self.methods.push(M::NAME);
        }
        if let Some(method) = self.unanswered.as_ref().and_then(|(query, _)| M::of(query))
            && let Some((_, reply)) = self.unanswered.take()
        {
            handler(method, reply.adapt(|result: Result<M::Reply, String>| result.map(M::wrap)));
        }
    }
}
